/* http.h: requests and replies as the console's routes see them. Only the loop's thread may call these. */
#pragma once
#include <event2/http.h>
#include <jansson.h>

#include "common/base/base.h"

typedef struct evhttp_request Request;

enum { HTTP_UNAUTHORIZED = 401, HTTP_FORBIDDEN = 403, HTTP_CONFLICT = 409 };

/* Whether it names this machine as its host and, if a page sent it, that page is ours. The first stops a site from
 * pointing its own name at our address. */
bool http_is_our_own(Request *request);

/* NULL unless it is a JSON object. */
json_t *http_json_body(Request *request);

/* What follows "Bearer", or "". */
const char *http_bearer_token(Request *request);

/* Each ends the request. */
void http_reply(Request *request, int status, const char *content_type, Text body);
void http_reply_json(Request *request, int status, json_t *body); /* takes the reference */
void http_refuse(Request *request, int status, const char *message);
