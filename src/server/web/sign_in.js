// The API key: taken from the link or asked for, and kept in this browser.
import { getJson } from "./api.js";
import { byId } from "./dom.js";
import { showNotice } from "./notices.js";
import { StoredRecord } from "./storage.js";

const isKey = (text) => typeof text === "string" && /^[!-~]+$/.test(text);
const record = new StoredRecord("scoria.key", (fields) => isKey(fields.key));
const dialog = byId("sign-in");
let key = record.read()?.key;

export const apiKey = () => key;

export function askForKey() {
  if (!dialog.open) dialog.showModal();
}

// Only a key that the server accepts is kept, so that a stale link cannot replace a good one. Returns what is wrong.
async function adopt(candidate) {
  const refusal = "The server does not accept that key.";
  if (!isKey(candidate)) return refusal;
  try {
    await getJson("v1/models", candidate);
  } catch (error) {
    return error.status === 401 ? refusal : error.message;
  }
  key = candidate;
  record.write({ key });
  dialog.close();
  return "";
}

async function adoptFromLink() {
  const prefix = "#key=";
  if (!location.hash.startsWith(prefix)) return;
  const candidate = location.hash.slice(prefix.length);
  history.replaceState(history.state, "", location.pathname);
  const problem = await adopt(candidate);
  if (problem) showNotice("link", `The link did not sign you in. ${problem}`);
}

// `onChange` is called once the first key is known, and whenever it may have changed.
export async function setUpSignIn(onChange) {
  const form = dialog.querySelector("form");
  form.onsubmit = async (event) => {
    event.preventDefault();
    const problem = await adopt(form.elements.key.value.trim());
    byId("sign-in-error").textContent = problem;
    if (problem) return;
    form.reset();
    onChange();
  };
  byId("sign-out").onclick = () => {
    key = undefined;
    record.remove();
    byId("settings").close();
    onChange();
  };
  addEventListener("hashchange", () => adoptFromLink().then(onChange));
  await adoptFromLink();
  onChange();
}
