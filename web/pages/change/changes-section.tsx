import { Link } from 'wouter';
import type { ApiRollout } from '../../api/types.ts';
import { Section } from '../../components/page/page.tsx';
import { RevisionChanges, useRevisionChanges } from '../../features/revisions/revision-changes.tsx';
import { useUrlParams } from '../../lib/urls.ts';

/**
 * Shows what a revision changes for the last stage. If the revision before it never got there, as when this one is its
 * fix, a link compares the two.
 */
export function ChangesSection({ rollout: { change, scope, revision } }: { rollout: ApiRollout }) {
  const { params, linkTo } = useUrlParams<'from'>();
  const from = params.from === undefined ? undefined : Number(params.from);
  const usual = useRevisionChanges({ change, scope, revision }).data;
  const other = from === undefined ? usual?.previous : usual?.from?.revision;
  const hasChoice = usual?.previous !== usual?.from?.revision;
  const link = hasChoice && (
    <Link href={linkTo({ from: from === undefined ? String(other) : undefined })} replace>
      {other === undefined ? 'Show all of it' : `Compare with revision ${other}`}
    </Link>
  );
  return (
    <Section title={`What revision ${revision} changes`} extra={link}>
      <RevisionChanges change={change} scope={scope} revision={revision} from={from} />
    </Section>
  );
}
