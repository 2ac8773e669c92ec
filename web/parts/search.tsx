import { useEffect, useState } from 'react';

const typingMs = 200;

/** Gives what was typed once the typing has stopped. */
export function Search({
  label,
  value = '',
  onChange,
}: {
  label: string;
  value?: string;
  onChange(text: string): void;
}) {
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => {
      onChange(typed);
      setTyped(undefined);
    }, typingMs);
    return () => clearTimeout(timer);
  }, [typed, onChange]);
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={typed ?? value}
      onChange={({ target }) => setTyped(target.value)}
    />
  );
}
