// Remarks above the transcript, which stay until they are dismissed.
import { byId, element, smallButton } from "./dom.js";

const shown = new Map();

export function withdrawNotice(topic) {
  shown.get(topic)?.remove();
}

// It replaces the notice on the same topic. `actions` maps the labels of buttons to what they do.
export function showNotice(topic, text, actions = {}) {
  withdrawNotice(topic);
  const buttons = Object.entries({ ...actions, Dismiss: null }).map(([label, act]) =>
    smallButton(label, () => {
      withdrawNotice(topic);
      act?.();
    }),
  );
  shown.set(topic, element("div", { className: "notice" }, [element("span", {}, [text]), ...buttons]));
  byId("notices").append(shown.get(topic));
}
