import { Link } from 'wouter';
import type { ApiRollout } from '../../api/types.ts';
import { Section } from '../../components/page/page.tsx';
import { StateLabel } from '../../components/status/state-label.tsx';
import { Message } from '../../components/text/message.tsx';
import { Timestamp } from '../../components/text/time.tsx';
import { formatCount } from '../../lib/format.ts';
import { urlFor } from '../../lib/urls.ts';

/** Takes the place of the table of clusters for an earlier revision, since the clusters have moved on. */
export function RolloutEnding({ rollout: { change, scope, earlier, ending } }: { rollout: ApiRollout }) {
  const { count = 0, first = [] } = ending?.failed ?? {};
  return (
    <Section title="How it ended" extra={<Link href={urlFor.change(change, { scope })}>Current revision</Link>}>
      <ul className="card divided" aria-label="How it ended">
        <li className="muted">
          {earlier === 'Recorded' && ending?.time ? (
            <>
              The stages show the clusters as they were at <Timestamp time={ending.time} />, when this rollout ended.
            </>
          ) : (
            'The states of its clusters were not recorded when this rollout ended. The audit log may have them.'
          )}
        </li>
        {first.map(({ cluster, stage, message }) => (
          <li key={cluster} className="stack tight">
            <div className="row">
              <StateLabel state="Failed" />
              <Link href={urlFor.cluster(cluster)}>{cluster}</Link>
              <span className="muted small">stage {stage}</span>
            </div>
            <p>
              <Message text={message} />
            </p>
          </li>
        ))}
        {count > first.length && (
          <li className="muted">It failed on {formatCount(count - first.length, 'more cluster')}.</li>
        )}
      </ul>
    </Section>
  );
}
