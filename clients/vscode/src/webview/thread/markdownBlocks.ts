import MarkdownIt from "markdown-it";

export type Block = { html: string } | { code: string; language: string };

const markdown = new MarkdownIt({ html: false, linkify: true });
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false }); // "setup.py" is a file, not a site in Paraguay.
markdown.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);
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
