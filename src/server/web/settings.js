// The settings dialog. Its form is the one list of settings; an empty field leaves the choice to the server.
import { byId } from "./dom.js";
import { apiKey } from "./sign_in.js";
import { StoredRecord } from "./storage.js";

const dialog = byId("settings");
const form = dialog.querySelector("form");
const fields = [...form.elements].filter((field) => field.name);
const record = new StoredRecord("scoria.settings", (saved) => Object.values(saved).every((v) => typeof v === "string"));
let settings = record.read() ?? {};

function applyTheme() {
  document.documentElement.dataset.theme = settings.theme ?? "";
}

// A field that is not valid keeps its earlier value.
function keep() {
  for (const field of fields) if (field.validity.valid) settings[field.name] = field.value;
  record.write(settings);
  applyTheme();
}

export function setUpSettings() {
  applyTheme();
  form.onchange = keep;
  form.onreset = () => {
    settings = {};
    record.write(settings);
    applyTheme();
  };
  byId("open-settings").onclick = () => {
    for (const field of fields) field.value = settings[field.name] ?? "";
    byId("sign-out").hidden = !apiKey();
    dialog.showModal();
  };
}

export function chatRequest(model, messages) {
  const system = settings.system?.trim() ? [{ role: "system", content: settings.system }] : [];
  const request = { model, messages: [...system, ...messages.map(({ role, content }) => ({ role, content }))] };
  for (const { name, type } of fields) if (type === "number" && settings[name]) request[name] = Number(settings[name]);
  if (settings.seed) request.seed = settings.seed;
  if (settings.thinking) request.reasoning_effort = settings.thinking;
  return request;
}
