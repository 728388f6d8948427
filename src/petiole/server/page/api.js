// Requests to the server. One that fails throws an error whose message is fit to show.

import { authorization } from "./token.js";
import { dismiss } from "./tray.js";

const unreachable = () =>
  Object.assign(
    new Error("Petiole does not answer. If it was stopped, start it again and open its new address."),
    {
      key: "server",
    },
  );

async function respond(method, path, body) {
  const json = body !== undefined && !(body instanceof FormData || body instanceof Blob);
  const headers = { Authorization: authorization(), ...(json && { "Content-Type": "application/json" }) };
  const sent = { method, headers, body: json ? JSON.stringify(body) : body };
  const response = await fetch(`/api/${path}`, sent).catch(() => {
    throw unreachable();
  });
  if (!response.ok) throw failure(response.status, await response.json().catch(() => null));
  dismiss("server");
  if (method !== "GET") dismiss("request");
  return response;
}

const failure = (status, answer) =>
  Object.assign(new Error(answer?.detail ?? `The server failed with status ${status}.`), {
    status,
    key: status === 401 ? "server" : "request",
  });

export async function call(method, path, body) {
  const response = await respond(method, path, body);
  return response.status === 204 ? null : response.json();
}

export const get = (path) => call("GET", path);
export const post = (path, body) => call("POST", path, body);
export const getBlob = async (path) => (await respond("GET", path)).blob();
export const getBytes = async (path) => (await respond("GET", path)).arrayBuffer();

/** A form of these fields. A list gives its field once for each item, and null gives nothing. */
export function form(fields) {
  const data = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values ?? []].flat()) data.append(name, value);
  }
  return data;
}

/** Post a file or a form, reporting the share that is sent. Gives null if the `signal` stops it. */
export function upload(path, data, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), {
      responseType: "json",
      onload: () =>
        request.status < 300 ? resolve(request.response) : reject(failure(request.status, request.response)),
      onerror: () => reject(unreachable()),
      onabort: () => resolve(null),
    });
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    signal.onabort = () => request.abort();
    request.open("POST", `/api/${path}`);
    request.setRequestHeader("Authorization", authorization());
    request.send(data);
  });
}
