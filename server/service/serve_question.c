/* The calls that need no session: check, list_processors and get_server_info. */
#include "platform/flags.h"
#include "service/serve.h"

ax_status ax_serve_question(ax_server_request *request)
{
    const ax_config *config = request->service->config;
    ax_request decoded;
    ax_response response;
    AX_TRY(ax_server_request_decode(request, &decoded));
    AX_TRY(ax_host_answer(&request->service->host, &request->budget, &decoded, &request->transaction,
                          &response));
    if (decoded.call == AX_CALL_GET_SERVER_INFO) {
        response.server_info.workers = (uint32_t)config->workers;
        AX_TRY(ax_config_limits(config, &request->arena, &response.server_info.limits, &request->error));
    }
    return ax_server_request_reply(request, &response);
}
