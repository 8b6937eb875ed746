// The dialog with settings for other clients. The server writes them.
import { getJson } from "./api.js";
import { codeBlock } from "./copy.js";
import { byId, element } from "./dom.js";
import { chosenModel, refreshModels } from "./models.js";
import { showNotice } from "./notices.js";
import { apiKey, askForKey } from "./sign_in.js";

async function openClients() {
  const { models } = await getJson("scoria/clients", apiKey());
  const { clients } = models.find(({ id }) => id === chosenModel()?.id) ?? {};
  if (!clients) return refreshModels();
  const select = byId("client");
  select.replaceChildren(...clients.map(({ name }) => element("option", {}, [name])));
  select.onchange = () => {
    const { place, text } = clients[select.selectedIndex];
    byId("client-settings").replaceChildren(codeBlock(place, text));
  };
  select.onchange();
  byId("clients").showModal();
}

export function setUpClients() {
  byId("open-clients").onclick = () =>
    openClients().catch((error) => (error.status === 401 ? askForKey() : showNotice("clients", error.message)));
}
