// Markdown within a line: code, emphasis and links, in one pass. What is not closed stays as it was written.
import { element } from "./dom.js";

const MAX_OPEN = 32; // bounds the nesting, and the search for an opener
const SIGNS = /\\[!-/:-@[-`{-~]|`+|\*+|_+|~+|!?\[|\]|https?:\/\/[^\s<>[\]`*"]+/g;
const DESTINATION = /\(((?:[^\s()]|\([^\s()]{0,200}\)){1,2000})(?: "[^"\n]{0,200}")?\)/y;
const TAGS = { "*": "em", _: "em", "**": "strong", __: "strong", "~~": "del" };

// Null for any other scheme, and for a relative address, which would lead to this server.
function link(address, children) {
  if (!/^(https?:\/\/|mailto:)/i.test(address) || !URL.canParse(address)) return null;
  const { href } = new URL(address);
  return element("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, children);
}

class InlineParser {
  nodes = [];
  open = []; // { sign, index }, where nodes[index] is what is left of the sign
  unclosedTicks = new Set();
  at = 0;

  constructor(text) {
    this.text = text;
  }

  parse() {
    for (;;) {
      SIGNS.lastIndex = this.at;
      const found = SIGNS.exec(this.text);
      this.nodes.push(this.text.slice(this.at, found?.index));
      if (!found) return this.nodes;
      const [sign] = found;
      this.at = found.index + sign.length;
      if (sign[0] === "\\") this.nodes.push(sign[1]);
      else if (sign[0] === "`") this.code(sign);
      else if (sign[0] === "h") this.bareLink(sign);
      else if (sign.endsWith("[")) this.begin("[", sign);
      else if (sign === "]") this.endLink();
      else this.emphasis(sign, this.text[found.index - 1] ?? " ", this.text[this.at] ?? " ");
    }
  }

  begin(sign, written) {
    if (this.open.length < MAX_OPEN) this.open.push({ sign, index: this.nodes.length });
    this.nodes.push(written);
  }

  latest(sign) {
    return this.open.findLastIndex((opener) => opener.sign === sign);
  }

  code(ticks) {
    const runs = /`+/g;
    runs.lastIndex = this.unclosedTicks.has(ticks) ? this.text.length : this.at;
    for (let run; (run = runs.exec(this.text)); ) {
      if (run[0] !== ticks) continue;
      this.nodes.push(element("code", {}, [this.text.slice(this.at, run.index).trim()]));
      this.at = runs.lastIndex;
      return;
    }
    this.unclosedTicks.add(ticks);
    this.nodes.push(ticks);
  }

  // The sentence's own punctuation is no part of the address.
  bareLink(written) {
    const trailing = written.includes("(") ? ".,:;!?'_~" : ".,:;!?'_~)";
    let end = written.length;
    while (trailing.includes(written[end - 1])) end--;
    const address = written.slice(0, end);
    this.at -= written.length - end;
    this.nodes.push((this.latest("[") < 0 && link(address, [address])) || address);
  }

  // An image becomes a link too: fetching it would tell its host what the model chose to put in the address.
  endLink() {
    const depth = this.latest("[");
    DESTINATION.lastIndex = this.at;
    const destination = depth >= 0 && DESTINATION.exec(this.text);
    const anchor = destination && link(destination[1], []);
    if (!anchor) {
      if (depth >= 0) this.open.splice(depth, 1);
      this.nodes.push("]");
      return;
    }
    const label = this.nodes.splice(this.open[depth].index).slice(1).filter(Boolean);
    for (const node of label.length > 0 ? label : [anchor.href]) anchor.append(node);
    this.open = this.open.slice(0, depth).filter((opener) => opener.sign !== "["); // links do not nest
    this.nodes.push(anchor);
    this.at += destination[0].length;
  }

  // Within a word only ** counts, so that snake_case and 2*3*4 stay as they are.
  emphasis(run, before, after) {
    const touchesWord = (neighbour) => run !== "**" && /[\p{L}\p{N}]/u.test(neighbour);
    let rest = run;
    while (rest && /\S/.test(before) && !touchesWord(after)) {
      const depth = this.latest(run[0]);
      if (depth < 0) break;
      const { index } = this.open[depth];
      const used = rest.slice(0, Math.min(2, this.nodes[index].length));
      if (!TAGS[used]) break;
      this.nodes.push(element(TAGS[used], {}, this.nodes.splice(index + 1)));
      this.nodes[index] = this.nodes[index].slice(used.length);
      this.open.length = this.nodes[index] ? depth + 1 : depth;
      rest = rest.slice(used.length);
    }
    const opens = (TAGS[rest] || rest === "***") && /\S/.test(after) && !touchesWord(before);
    if (opens) this.begin(run[0], rest);
    else this.nodes.push(rest);
  }
}

export const inlineNodes = (text) => new InlineParser(text).parse();
