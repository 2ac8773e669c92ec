import { parseChangeId } from '../../lib/change-id.ts';

/** Renders a change as `kind/name`, with the kind muted. */
export function ChangeName({ change }: { change: string }) {
  const { kind, name } = parseChangeId(change);
  return (
    <span>
      <span className="qualifier">{kind}/</span>
      {name}
    </span>
  );
}
