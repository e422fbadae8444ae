/* The calls that need no session: check, list_processors and get_server_info. */
#include "calls/calls.h"

ax_status ax_serve_question(ax_exchange *exchange)
{
    const ax_config *config = exchange->dispatcher->config;
    ax_request request;
    ax_response response;
    AX_TRY(ax_exchange_decode(exchange, &request));
    AX_TRY(ax_host_answer(&exchange->dispatcher->host, &exchange->budget, &request, &exchange->transaction,
                          &response));
    if (request.call == AX_CALL_GET_SERVER_INFO) {
        response.server_info.workers = (uint32_t)config->workers;
        AX_TRY(ax_config_limits(config, &exchange->arena, &response.server_info.limits, exchange->error));
    }
    return ax_exchange_reply(exchange, &response);
}
