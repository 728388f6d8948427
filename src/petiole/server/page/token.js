// The server's token, taken from the address that it printed. It is not kept in a cookie, since the
// browser would send that to every port of this computer, whoever listens there.

const given = new URLSearchParams(location.search).get("token");
if (given) {
  localStorage.setItem("token", given);
  history.replaceState(null, "", location.pathname + location.hash);
}

const token = () => localStorage.getItem("token") ?? "";

export const authorization = () => `Bearer ${token()}`;

/** The address with the token, for a link, which cannot send a header. */
export const withToken = (address) => `${address}?${new URLSearchParams({ token: token() })}`;
