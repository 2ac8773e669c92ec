import { partsOf } from '../api/types.ts';

/** A change as it is typed, with its kind in the background. */
export function ChangeName({ change }: { change: string }) {
  const { kind, name } = partsOf(change);
  return (
    <span>
      <span className="kind">{kind}/</span>
      {name}
    </span>
  );
}
