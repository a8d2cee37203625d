import MarkdownIt from "markdown-it";

export type Block = { html: string } | { code: string; language: string };

/** A link to a file is a fragment, so that the browser has nowhere to go with it. */
export const FILE_LINK = "#file=";
const WEB = /^(https?:\/\/|mailto:)/i;
const PATH = /^(?!\/\/|[\d.]+:)[\p{L}\p{N}_./@+-]{1,300}((:|#L)\d[-:L\d]*)?$/u;

const markdown = new MarkdownIt({ html: false, linkify: true });
const normalizeWebLink = markdown.normalizeLink.bind(markdown);
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false }); // "setup.py" is a file, not a site in Paraguay.
markdown.validateLink = (url) => WEB.test(url) || url.startsWith(FILE_LINK);
markdown.normalizeLink = (url) => (PATH.test(url) ? FILE_LINK + url : normalizeWebLink(url));
markdown.renderer.rules.code_inline = (tokens, index) => {
  const text = markdown.utils.escapeHtml(tokens[index]?.content ?? "");
  const isFile = PATH.test(text) && /\/.*\.|\..*:/.test(text); // `os.path` and `and/or` are not.
  return isFile ? `<a href="${FILE_LINK}${text}"><code>${text}</code></a>` : `<code>${text}</code>`;
};
markdown.renderer.rules.image = (tokens, index) =>
  markdown.utils.escapeHtml(`[image: ${tokens[index]?.content || "not loaded"}]`);

/** A text as its top-level blocks, so that streaming redraws only the last one. */
export function markdownBlocks(text: string): Block[] {
  const tokens = markdown.parse(text, {});
  const blocks: Block[] = [];
  let start = 0;
  tokens.forEach((token, index) => {
    if (token.level > 0 || token.nesting > 0) return;
    if (token.type === "fence" || token.type === "code_block") {
      blocks.push({ code: token.content.replace(/\n$/, ""), language: token.info.trim().split(/\s/, 1).join() });
    } else {
      blocks.push({ html: markdown.renderer.render(tokens.slice(start, index + 1), markdown.options, {}) });
    }
    start = index + 1;
  });
  return blocks;
}
