/** The small controls that the rest is built from. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isSubmit } from "./keys";

export function Icon({ name }: { name: string }) {
  const [glyph, modifier] = name.split("~");
  return <i class={`codicon codicon-${glyph} ${modifier ?? ""}`} aria-hidden="true" />;
}

interface ButtonProps {
  label: string;
  onClick: () => unknown;
  icon?: string;
  /** An `icon` button shows its label only as a tooltip. */
  look?: "primary" | "secondary" | "quiet" | "icon";
  title?: string;
  disabled?: boolean;
}

export function Button({ label, onClick, icon, look = "secondary", title, disabled }: ButtonProps) {
  return (
    <button
      type="button"
      class={`button ${look}`}
      title={title ?? (look === "icon" ? label : undefined)}
      aria-label={look === "icon" ? label : undefined}
      disabled={disabled}
      onClick={() => void onClick()}
    >
      {icon && <Icon name={icon} />}
      {look !== "icon" && <span>{label}</span>}
    </button>
  );
}

export function IconButton(props: ButtonProps & { icon: string }) {
  return <Button {...props} look="icon" />;
}

interface ToggleProps {
  open: boolean;
  onToggle: (open: boolean) => void;
  icon: string;
  title?: string;
  children: ComponentChildren;
}

/** The heading of something that opens and closes. */
export function Toggle({ open, onToggle, icon, title, children }: ToggleProps) {
  return (
    <button type="button" class="toggle" aria-expanded={open} title={title} onClick={() => onToggle(!open)}>
      <Icon name={icon} />
      {children}
    </button>
  );
}

interface PanelProps {
  title: string;
  summary: string;
  startsOpen?: boolean;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Panel({ title, summary, startsOpen = false, actions, children }: PanelProps) {
  const [open, setOpen] = useState(startsOpen);
  return (
    <section class="panel" aria-label={title}>
      <div class="row">
        <Toggle open={open} onToggle={setOpen} icon={open ? "chevron-down" : "chevron-right"}>
          <span class="heading">{title}</span>
          <span class="dim clip">{summary}</span>
        </Toggle>
        {actions}
      </div>
      {open && children}
    </section>
  );
}

interface InlineEditorProps {
  label: string;
  text: string;
  action: string;
  onSave: (text: string) => unknown;
  onCancel: () => unknown;
  onInput?: (text: string) => void;
}

export function InlineEditor({ label, text, action, onSave, onCancel, onInput }: InlineEditorProps) {
  const box = useRef<HTMLTextAreaElement>(null);
  const [value, setValue] = useState(text);
  useLayoutEffect(() => {
    box.current?.focus();
    box.current?.setSelectionRange(text.length, text.length);
    box.current?.closest("li, section")?.scrollIntoView({ block: "nearest" });
  }, []);
  const save = () => value.trim() && onSave(value);

  function onKeyDown(event: KeyboardEvent): void {
    if (isSubmit(event)) save();
    else if (event.key === "Escape" && !event.isComposing) onCancel();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  return (
    <div class="inline-editor">
      <textarea
        ref={box}
        aria-label={label}
        placeholder={label}
        value={value}
        onInput={({ currentTarget }) => {
          setValue(currentTarget.value);
          onInput?.(currentTarget.value);
        }}
        onKeyDown={onKeyDown}
      />
      <div class="buttons">
        <Button label={action} look="primary" title="Enter" disabled={!value.trim()} onClick={save} />
        <Button label="Cancel" title="Esc" onClick={onCancel} />
      </div>
    </div>
  );
}
