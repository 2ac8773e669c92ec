import { type FormEvent, useEffect, useRef } from 'react';

export interface AuditFilters {
  cluster?: string;
  change?: string;
  actor?: string;
  /** A time, or a duration before now such as `12h`. */
  since?: string;
  until?: string;
}

const textFields = [
  { name: 'cluster', label: 'Cluster', placeholder: 'Any' },
  { name: 'change', label: 'Change', placeholder: 'Such as addon/policy' },
  { name: 'actor', label: 'Actor', placeholder: 'Anyone' },
] as const;

const timeFields = [
  { name: 'since', label: 'From', second: '00.000' },
  { name: 'until', label: 'To', second: '59.999' },
] as const;

/** Returns a time as a `datetime-local` input takes it, in the browser's time zone. A duration gives no value. */
function toLocalInput(time = ''): string {
  if (!/^\d{4}-/.test(time)) return '';
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16) ?? '';
}

/** Renders the filters as a form, whose fields follow the URL without losing the focus. */
export function AuditFilterForm({ filters, onSubmit }: { filters: AuditFilters; onSubmit(next: AuditFilters): void }) {
  const form = useRef<HTMLFormElement>(null);
  const { cluster, change, actor, since, until } = filters;
  useEffect(() => {
    const values = { cluster, change, actor, since: toLocalInput(since), until: toLocalInput(until) };
    for (const input of form.current?.querySelectorAll('input') ?? [])
      input.value = values[input.name as keyof AuditFilters] ?? '';
  }, [cluster, change, actor, since, until]);
  const submit = (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    const data = new FormData(event.currentTarget);
    const typed = (name: string) => String(data.get(name)).trim();
    const times = timeFields.map(({ name, second }) => {
      if (typed(name) === toLocalInput(filters[name])) return [name, filters[name]];
      return [name, typed(name) && new Date(`${typed(name)}:${second}`).toJSON()];
    });
    onSubmit(Object.fromEntries([...textFields.map(({ name }) => [name, typed(name)]), ...times]));
  };
  return (
    <form ref={form} className="audit-filters" aria-label="Filters" onSubmit={submit}>
      {textFields.map(({ name, label, placeholder }) => (
        <label key={name} className="field">
          {label}
          <input name={name} placeholder={placeholder} autoCapitalize="none" />
        </label>
      ))}
      {timeFields.map(({ name, label }) => (
        <label key={name} className="field">
          {label}
          <input name={name} type="datetime-local" />
        </label>
      ))}
      <button type="submit">Filter</button>
    </form>
  );
}
