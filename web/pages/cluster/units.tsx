import type { Unit } from '../../api/types.ts';
import { Message } from '../../parts/message.tsx';
import { Glyph, State, toneOf } from '../../parts/state.tsx';
import { Legend } from '../../parts/tally.tsx';
import { spelledOut } from '../../words.ts';

type Part = NonNullable<Unit['parts']>[number];

/** The parts of the work on one cluster: releases, pools with their nodes, or waves with their workloads. */
export function Units({ units }: { units: readonly Unit[] }) {
  if (units.length === 0) return null;
  return (
    <ol className="units small">
      {units.map(({ name, state, version, message, parts = [] }) => (
        <li key={name}>
          <code className="clipped" title={name}>
            {name}
          </code>
          <State state={state} />
          <p>
            {version}
            <span className="muted">
              {version && message && ' · '}
              <Message text={message} />
            </span>
          </p>
          {parts.length > 0 && (
            <div className="groups">
              {[...new Set(parts.map(({ group }) => group))].map((group) => (
                <Group key={group} name={group} parts={parts.filter((part) => part.group === group)} />
              ))}
            </div>
          )}
        </li>
      ))}
    </ol>
  );
}

/** Beyond this many, a part is a tile that has its name as a tooltip. */
const mostNamed = 12;

function Group({ name, parts }: { name: string; parts: readonly Part[] }) {
  const counts: Record<string, number> = {};
  for (const { state } of parts) counts[state] = (counts[state] ?? 0) + 1;
  const areNamed = parts.length <= mostNamed;
  return (
    <figure className="group" data-group={name}>
      <figcaption className="row apart">
        <strong>{name}</strong>
        <Legend counts={counts} />
      </figcaption>
      <ul className={areNamed ? 'parts' : 'parts tiles'}>
        {parts.map(({ name: part, state }) => (
          <li key={part} data-tone={toneOf(state)} title={`${part}: ${spelledOut(state)}`}>
            <Glyph state={state} />
            <code className={areNamed ? 'clipped' : 'unseen'}>{part}</code>
            <span className={areNamed ? 'state' : 'unseen'}>{spelledOut(state)}</span>
          </li>
        ))}
      </ul>
    </figure>
  );
}
