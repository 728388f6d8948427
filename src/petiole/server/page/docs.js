// Shows the API's description with Swagger UI, whose online validator is turned off.

SwaggerUIBundle({ url: "/openapi.json", dom_id: "#api", validatorUrl: null });
