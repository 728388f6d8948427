// Shows the API's description with Swagger UI, whose online validator is turned off.

import { authorization } from "./token.js";

function requestInterceptor(request) {
  request.headers.Authorization = authorization();
  return request;
}

SwaggerUIBundle({ url: "/openapi.json", dom_id: "#api", validatorUrl: null, requestInterceptor });
