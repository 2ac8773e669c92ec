import { Link } from 'wouter';
import { addressOf } from '../../addresses.ts';
import { useRead } from '../../api/reads.ts';
import type { Rollout } from '../../api/types.ts';
import { Loaded, Section } from '../../parts/page.tsx';
import { Glyph } from '../../parts/state.tsx';
import { Ago } from '../../parts/time.tsx';
import { spelledOut } from '../../words.ts';

export function Revisions({ rollout: { change, scope, revision: shown } }: { rollout: Rollout }) {
  return (
    <Section title="Revisions">
      <Loaded read={useRead('GET /history', { query: { change, limit: 1 } })}>
        {({ revisions }) => (
          <ol className="events revisions card scrolls">
            {revisions
              .filter((each) => each.scope === scope)
              .reverse()
              .map(({ revision, state, summary, created }) => (
                <li key={revision}>
                  <Link
                    className="marked"
                    href={addressOf.change(change, { scope, revision })}
                    aria-current={revision === shown}
                  >
                    <Glyph state={state} />
                    Revision {revision}
                  </Link>
                  <Ago time={created} />
                  <p className="clipped" title={summary}>
                    {spelledOut(state)} · {summary}
                  </p>
                </li>
              ))}
          </ol>
        )}
      </Loaded>
    </Section>
  );
}
