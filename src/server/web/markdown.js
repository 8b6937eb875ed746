// The blocks of Markdown that models write. HTML is not among them: it stays text.
//
// A reader looks at lines[start]. If a block of its kind begins there, it returns { end, build }: the line after the
// block, and a function that makes its node.
import { codeBlock } from "./copy.js";
import { element } from "./dom.js";
import { inlineNodes } from "./markdown_inline.js";

const MAX_DEPTH = 12; // of quotes and lists; deeper ones stay text
const FENCE = /^( *)(`{3,20}(?=[^`]*$)|~{3,20}(?!~))\s*(\S*)/; // a longer run is a model that is stuck
const HEADING = /^ {0,3}(#{1,6}) +(\S.*)/;
const RULE = /^(-{3,}|\*{3,}|_{3,})$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)]) +/;

const isBlank = (line) => !line.trim();
const isRule = (line) => RULE.test(line.replaceAll(" ", ""));
const indentOf = (line) => line.search(/[^ ]|$/);
const outdent = (line, width) => line.slice(Math.min(width, indentOf(line)));

function skipWhile(lines, start, holds) {
  let end = start;
  while (end < lines.length && holds(lines[end], end)) end++;
  return end;
}

// One that is not closed runs to the end, as it does while it streams.
function readFence(lines, start) {
  const [, indent, fence, language] = FENCE.exec(lines[start]) ?? [];
  if (!fence) return null;
  const closes = (line) => line.trim().startsWith(fence) && /^(`+|~+)$/.test(line.trim());
  const last = skipWhile(lines, start + 1, (line) => !closes(line));
  const code = () => lines.slice(start + 1, last).map((line) => outdent(line, indent.length));
  return { end: last + 1, build: () => codeBlock(language, code().join("\n")) };
}

function readHeading(lines, start) {
  const [, marks, title] = HEADING.exec(lines[start]) ?? [];
  return marks && { end: start + 1, build: () => element(`h${marks.length}`, { dir: "auto" }, inlineNodes(title)) };
}

function readRule(lines, start) {
  return isRule(lines[start]) && { end: start + 1, build: () => element("hr") };
}

function readQuote(lines, start, depth) {
  if (depth >= MAX_DEPTH || !QUOTE.test(lines[start])) return null;
  const end = skipWhile(lines, start, (line) => QUOTE.test(line));
  const inner = () => lines.slice(start, end).map((line) => line.replace(QUOTE, ""));
  return { end, build: () => element("blockquote", {}, blockNodes(inner(), depth + 1)) };
}

// Models indent an item's further lines by any amount, so any two spaces count.
function readList(lines, start, depth) {
  const first = depth < MAX_DEPTH && ITEM.exec(lines[start]);
  if (!first) return null;
  const items = [];
  let end = start;
  while (end < lines.length && !isRule(lines[end])) {
    const [marker, indent, number] = ITEM.exec(lines[end]) ?? [];
    if (!marker || Boolean(number) !== Boolean(first[2])) break;
    const next = skipWhile(lines, end + 1, (line) => isBlank(line) || indentOf(line) >= indent.length + 2);
    const further = lines.slice(end + 1, next).map((line) => outdent(line, marker.length));
    items.push([lines[end].slice(marker.length), ...further]);
    end = next;
  }
  const nodes = () => items.map((item) => element("li", {}, blockNodes(item, depth + 1)));
  return { end, build: () => (first[2] ? element("ol", { start: first[2] }, nodes()) : element("ul", {}, nodes())) };
}

function cellsOf(line) {
  const cells = line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/);
  return cells.map((cell) => cell.trim().replaceAll("\\|", "|"));
}

function readTable(lines, start) {
  if (!lines[start].includes("|") || !lines[start + 1]?.includes("|")) return null;
  const rulers = cellsOf(lines[start + 1]);
  if (!rulers.every((ruler) => /^:?-+:?$/.test(ruler))) return null;
  const end = skipWhile(lines, start + 2, (line) => line.includes("|"));
  const alignment = (ruler = "") => (!ruler.endsWith(":") ? "" : ruler.startsWith(":") ? "center" : "right");
  const cell = (tag, text, column) => element(tag, { className: alignment(rulers[column]) }, inlineNodes(text));
  const row = (tag, line) => element("tr", {}, cellsOf(line).map((text, column) => cell(tag, text, column)));
  const rows = () => [row("th", lines[start]), ...lines.slice(start + 2, end).map((line) => row("td", line))];
  return { end, build: () => element("div", { className: "table" }, [element("table", {}, rows())]) };
}

function readMarkedBlock(lines, start, depth) {
  for (const read of [readFence, readHeading, readRule, readQuote, readList, readTable]) {
    const block = read(lines, start, depth);
    if (block) return block;
  }
  return null;
}

function readParagraph(lines, start, depth) {
  const end = skipWhile(lines, start + 1, (line, at) => !isBlank(line) && !readMarkedBlock(lines, at, depth));
  return { end, build: () => element("p", { dir: "auto" }, inlineNodes(lines.slice(start, end).join("\n"))) };
}

function readBlocks(lines, depth) {
  const blocks = [];
  for (let start = skipWhile(lines, 0, isBlank); start < lines.length; ) {
    const { end, build } = readMarkedBlock(lines, start, depth) ?? readParagraph(lines, start, depth);
    blocks.push({ source: lines.slice(start, end).join("\n"), build });
    start = skipWhile(lines, end, isBlank);
  }
  return blocks;
}

const blockNodes = (lines, depth) => readBlocks(lines, depth).map((block) => block.build());

// Shows a text that grows. Blocks that have not changed keep their nodes, and with them the reader's selection.
export class MarkdownView {
  node = element("div", { className: "markdown" });
  #sources = [];

  show(text) {
    const blocks = readBlocks(text.split(/\r?\n/), 0);
    const kept = skipWhile(blocks, 0, (block, at) => block.source === this.#sources[at]);
    for (let stale = this.#sources.length - kept; stale > 0; stale--) this.node.lastChild.remove();
    for (const block of blocks.slice(kept)) this.node.append(block.build());
    this.#sources = blocks.map((block) => block.source);
  }
}
