// Calls to the server. Paths are relative, so that the page also works under a proxy's prefix.

class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function call(path, key, options = {}) {
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new ApiError("The server cannot be reached. Check that scoria serve is running.");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => null); // a proxy's refusal is not JSON
  throw new ApiError(body?.error?.message ?? `The server answered with status ${response.status}.`, response.status);
}

export const getJson = async (path, key) => (await call(path, key)).json();

// A seed has 64 bits, more than a JavaScript number holds, so it is a string on this side.
const writeRequest = (request) => JSON.stringify(request).replace(/"seed":"0*(\d+)"/, '"seed":$1');
const readEvent = (data) => JSON.parse(data.replace(/"seed": ?(\d+)/, '"seed":"$1"'));

// It ends early if the connection breaks.
async function* serverSentEvents(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let pending = ""; ; ) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const events = (pending + value).split("\n\n");
    pending = events.pop();
    for (const event of events) {
      const [, name, data] = /^event: (\w+)\ndata: (.*)$/s.exec(event) ?? [];
      if (name) yield { name, data: readEvent(data) };
    }
  }
}

// Yields the events of /scoria/chat, of which the last is "finish". Any other end is thrown.
export async function* chatEvents(request, key, signal) {
  const headers = { "Content-Type": "application/json" };
  const response = await call("scoria/chat", key, { method: "POST", headers, body: writeRequest(request), signal });
  let hasFinished = false;
  for await (const event of serverSentEvents(response)) {
    if (event.name === "error") throw new ApiError(event.data.error.message);
    hasFinished = event.name === "finish";
    yield event;
  }
  if (!hasFinished) throw new ApiError("The connection broke before the reply was complete.");
}
