import { useEffect, useState } from "preact/hooks";
import { setQuery } from "../lib/router.ts";
import { Icon } from "./icon.tsx";

/** Puts its text into the URL as `name`, once typing rests. */
export function Search({ name, label, value }: { name: string; label: string; value: string }) {
  const [text, setText] = useState(value);
  useEffect(() => setText(value), [value]);
  useEffect(() => {
    const timer = setTimeout(() => text === value || setQuery({ [name]: text }), 250);
    return () => clearTimeout(timer);
  }, [text, value]);
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        maxLength={300}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
    </label>
  );
}
