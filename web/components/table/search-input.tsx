import { useEffect, useState } from 'react';

const debounceMs = 200;

/** Renders a search field that calls `onChange` once the user has stopped typing. */
export function SearchInput({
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
    }, debounceMs);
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
