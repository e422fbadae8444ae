/* The calls that need no session: check, list_processors and get_server_info. */
#include "calls/calls.h"

ax_status ax_serve_check(ax_exchange *exchange)
{
    const ax_config *config = exchange->dispatcher->config;
    ax_request request;
    ax_check_request *check = &request.check;
    ax_response response = {.call = AX_CALL_CHECK};
    ax_engine_host host = ax_engine_host_of(config, &exchange->budget);
    AX_TRY(ax_exchange_decode(exchange, &request));
    AX_TRY(ax_session_settle_options(config, &check->options, exchange->error));
    AX_TRY(ax_engine_check(&host, &check->pipeline, check->inputs, check->input_count, &exchange->transaction,
                           &response.check));
    return ax_exchange_reply(exchange, &response);
}

ax_status ax_serve_list_processors(ax_exchange *exchange)
{
    ax_request request;
    ax_response response = {.call = AX_CALL_LIST_PROCESSORS};
    AX_TRY(ax_exchange_decode(exchange, &request));
    AX_TRY(ax_processors_describe(request.processor_name, &exchange->arena, &response.processors.items,
                                  &response.processors.count, exchange->error));
    return ax_exchange_reply(exchange, &response);
}

ax_status ax_serve_server_info(ax_exchange *exchange)
{
    const ax_config *config = exchange->dispatcher->config;
    ax_response response = {.call = AX_CALL_GET_SERVER_INFO,
                            .server_info = {.version = AX_VERSION,
                                            .numerics_id = exchange->dispatcher->numerics_id,
                                            .simd = ax_simd_name((ax_simd)config->simd),
                                            .workers = (uint32_t)config->workers}};
    AX_TRY(ax_config_limits(config, &exchange->arena, &response.server_info.limits, exchange->error));
    return ax_exchange_reply(exchange, &response);
}
