// What shows which model gave a reply.
import { getJson } from "./api.js";
import { element, smallButton } from "./dom.js";
import { apiKey } from "./sign_in.js";

const row = (name, value) => [element("dt", {}, [name]), element("dd", {}, [String(value)])];

async function download(id) {
  const receipt = await getJson(`scoria/receipts/${encodeURIComponent(id)}`, apiKey());
  const href = URL.createObjectURL(new Blob([JSON.stringify(receipt), "\n"], { type: "application/json" }));
  element("a", { href, download: `receipt-${id}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function saving(id) {
  const failure = element("p", { className: "error" });
  const save = () => download(id).then(() => "", (error) => error.message).then((text) => (failure.textContent = text));
  const hint = element("span", {}, ["Check it with ", element("code", {}, ["scoria audit --check FILE"])]);
  return [element("p", {}, [smallButton("Save the signed record", save), hint]), failure];
}

// Nothing for a reply that has not finished.
export function receiptView(finish) {
  if (!finish?.model_root) return null;
  const { model_root: root, sandbox, record_id: id } = finish;
  const rows = [row("Model root", root), row("Sandbox", sandbox), row("Record", id ?? "none: the audit log is off")];
  return element("details", { className: "receipt" }, [
    element("summary", {}, ["Receipt"]),
    element("dl", {}, rows.flat()),
    ...(id ? saving(id) : []),
  ]);
}
