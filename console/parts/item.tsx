import type { ComponentChildren } from "preact";
import { Icon, type IconName } from "./icon.tsx";
import type { Tone } from "./page.tsx";

interface ItemProps {
  tone: Tone;
  icon: IconName;
  title: ComponentChildren;
  /** Short facts under the title. */
  meta: ComponentChildren[];
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

/** The card of one thing that needs a person. */
export function ItemCard({ tone, icon, title, meta, actions, children }: ItemProps) {
  return (
    <article class="card item" tabIndex={-1} data-row>
      <span class={`emblem ${tone}`}>
        <Icon name={icon} />
      </span>
      <div class="item-head">
        <h2>{title}</h2>
        <p class="meta">{meta.map((fact) => fact && <span>{fact}</span>)}</p>
      </div>
      {children && <div class="item-body">{children}</div>}
      {actions && <div class="actions">{actions}</div>}
    </article>
  );
}

export function NotYours({ agents }: { agents: string[] }) {
  return <p class="soft small">Only an admin, or the owner of {agents.join(" and ")}, can decide this.</p>;
}
