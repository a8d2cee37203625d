import DOMPurify from "dompurify";
import hljs from "highlight.js/lib/common";
import { useMemo, useState } from "preact/hooks";
import { openFile } from "../host";
import { IconButton } from "../parts";
import { FILE_LINK, markdownBlocks } from "./markdownBlocks";

const LONGEST_HIGHLIGHTED = 10_000;
const ALLOWED = {
  ALLOWED_TAGS:
    "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong table tbody td th thead tr ul".split(" "),
  ALLOWED_ATTR: ["class", "href", "start"],
};

// A link's words can say anything, so its tooltip shows where it leads.
DOMPurify.addHook("afterSanitizeAttributes", (element) => {
  if (element instanceof HTMLAnchorElement) element.title = fileOf(element) ?? element.href;
});

function fileOf(link: Element | null): string | undefined {
  const href = link?.getAttribute("href");
  return href?.startsWith(FILE_LINK) ? href.slice(FILE_LINK.length) : undefined;
}

function followFileLink(event: MouseEvent): void {
  const file = fileOf((event.target as Element).closest("a"));
  if (!file) return;
  event.preventDefault();
  event.stopPropagation();
  void openFile(file);
}

export function Markdown({ text }: { text: string }) {
  return (
    <div class="markdown" onClick={followFileLink}>
      {markdownBlocks(text).map((block, index) =>
        "html" in block ? <Clean key={index} html={block.html} /> : <Code key={index} {...block} />,
      )}
    </div>
  );
}

/** The one place where markup enters the page. */
function Clean({ html }: { html: string }) {
  const clean = useMemo(() => DOMPurify.sanitize(html, ALLOWED), [html]);
  return <div dangerouslySetInnerHTML={{ __html: clean }} />;
}

function Code({ code, language }: { code: string; language: string }) {
  const [copied, setCopied] = useState(false);
  const html = useMemo(
    () => code.length <= LONGEST_HIGHLIGHTED && hljs.getLanguage(language) && hljs.highlight(code, { language }).value,
    [code, language],
  );
  const copy = () => navigator.clipboard.writeText(code).then(() => setCopied(true));
  return (
    <div class="code reveals" onMouseLeave={() => setCopied(false)}>
      <pre>{html ? <Clean html={html} /> : code}</pre>
      <span class="actions">
        <IconButton icon={copied ? "check" : "copy"} label="Copy code" onClick={copy} />
      </span>
    </div>
  );
}
