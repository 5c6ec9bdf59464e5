/*
 * request.h - the traced thread's side of runtime/request.h.
 */
#ifndef DOWSE_AGENT_REQUEST_H
#define DOWSE_AGENT_REQUEST_H

#include "agent/agent.h"

/*
 * Fills in who is asking, and waits for dowse. Returns whether dowse has dealt with the request. If
 * a dowse that is tracing does not take it up in time, that counts as a drop.
 */
bool request_send(struct firing *firing, struct request request);

#endif
