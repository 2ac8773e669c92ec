import type { ApiRollout } from '../../api/types.ts';

/** Shows the commit that caused a revision, or nothing if no Source applied it. */
export function CommitLine({ commit }: Pick<ApiRollout, 'commit'>) {
  if (!commit) return null;
  const { id, subject, author, source } = commit;
  return (
    <p className="muted small truncate" title={[id, subject, author, `Source ${source}`].filter(Boolean).join('\n')}>
      <code>{id.replace('sha256:', '').slice(0, 7)}</code> {subject}
      {author && ` · ${author}`}
    </p>
  );
}
