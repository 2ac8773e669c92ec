import { useQuery } from '@tanstack/react-query';
import { onDemand } from '../../api/live-updates.ts';
import { apiQuery } from '../../api/queries.ts';
import { Section } from '../../components/page/page.tsx';
import { EmptyState, ErrorState } from '../../components/page/query-states.tsx';
import { FindingList } from '../../components/status/finding-list.tsx';
import { StateLabel } from '../../components/status/state-label.tsx';
import { TableHead } from '../../components/table/table-head.tsx';
import { Timestamp } from '../../components/text/time.tsx';

/** Lists the addons' objects. Sluice does not store them, so they are read from the cluster when the user asks. */
export function ObjectTable({ cluster }: { cluster: string }) {
  const { data, error, dataUpdatedAt, isFetching, refetch } = useQuery({
    ...apiQuery('GET /clusters/:cluster/resources', { params: { cluster } }),
    ...onDemand,
    enabled: false,
  });
  const objects = Object.entries(data?.addons ?? {}).flatMap(([addon, { clusters }]) =>
    (clusters[cluster]?.resources ?? []).map((object) => ({ addon, ...object })),
  );
  const readButton = (
    <div className="row small">
      {data && (
        <span className="muted">
          as read at <Timestamp time={new Date(dataUpdatedAt).toISOString()} withSeconds />
        </span>
      )}
      <button type="button" aria-busy={isFetching} onClick={() => refetch({ cancelRefetch: false })}>
        {isFetching ? 'Reading…' : 'Read from the cluster'}
      </button>
    </div>
  );
  return (
    <Section title="Objects" extra={readButton}>
      {error && <ErrorState error={error} />}
      <FindingList findings={data?.findings ?? []} />
      {data?.findings.length === 0 && objects.length === 0 && <EmptyState title="No addon has an object here" />}
      {objects.length > 0 && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: The section scrolls, so it must take the arrow keys.
        <section className="card scrollable" aria-label="Objects by addon" tabIndex={0}>
          <table>
            <TableHead names={['Addon', 'Kind', 'Name', 'Health', 'Detail']} />
            <tbody>
              {objects.map(({ addon, apiVersion, kind, namespace, name, health, message, drift }) => (
                <tr key={[addon, apiVersion, kind, namespace, name].join()}>
                  <td>{addon}</td>
                  <td>{kind}</td>
                  <td>
                    <code>{namespace ? `${namespace}/${name}` : name}</code>
                  </td>
                  <td>
                    <StateLabel
                      state={drift && (health === 'Healthy' || health === 'NotJudged') ? 'Drifted' : health}
                    />
                  </td>
                  <td className="muted">{[message, drift].filter(Boolean).join(' ')}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </section>
      )}
    </Section>
  );
}
