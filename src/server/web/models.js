// The choice of model.
import { getJson } from "./api.js";
import { byId, element } from "./dom.js";
import { showNotice, withdrawNotice } from "./notices.js";
import { apiKey, askForKey } from "./sign_in.js";
import { StoredRecord } from "./storage.js";

const select = byId("model");
const record = new StoredRecord("scoria.model", (fields) => typeof fields.id === "string");
let wanted = record.read()?.id;
let models = [];

export const chosenModel = () => models.find((model) => model.id === select.value);

function showModels() {
  const options = models.map(({ id }) => element("option", { value: id }, [id]));
  if (options.map((option) => option.value).join() !== [...select.options].map((option) => option.value).join()) {
    select.replaceChildren(...options); // only then, since it closes an open menu
  }
  const ready = models.find(({ loaded, generates }) => loaded && generates);
  const chosen = models.find(({ id }) => id === wanted) ?? ready ?? models[0];
  if (chosen) select.value = wanted = chosen.id;
}

// Says what is wrong if no model can be chosen.
export async function refreshModels() {
  const complain = (text) => showNotice("models", text, { "Try again": refreshModels });
  try {
    models = (await getJson("v1/models", apiKey())).data;
  } catch (error) {
    if (error.status === 401) askForKey();
    else complain(error.message);
    return;
  }
  showModels();
  if (models.length > 0) withdrawNotice("models");
  else complain("The server has no model. Start it with one: scoria serve MODEL.");
}

export function setUpModels() {
  select.onchange = () => {
    wanted = select.value;
    record.write({ id: wanted });
  };
}
