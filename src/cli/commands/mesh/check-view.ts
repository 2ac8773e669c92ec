import type { MeshCheckReport } from '../../../changes/mesh/operations/check.ts';
import type { MeshRules } from '../../../changes/mesh/spec/rules/schema.ts';
import { counted } from '../../../model/reporting/wording.ts';
import { type Paint, plain, severityStyles, table } from '../../output.ts';

export function meshCheckText(report: MeshCheckReport, paint: Paint): string {
  const { compatibility, compatible, clusters, findings, unchecked } = report;
  const entries = findings.map(({ severity, code, cluster, object, message, fix }) => {
    const place = plain(cluster && clusters.length > 1 ? `${object} on ${cluster}` : object);

    const details = [message.slice(0, -fix.length - 1), `Fix: ${fix}`].map((line) => `  ${plain(line)}\n`);
    return `${paint(severityStyles[severity], severity)} ${code}: ${place}\n${details.join('')}`;
  });
  const count = (wanted: string): string =>
    counted(findings.filter(({ severity }) => severity === wanted).length, wanted.toLowerCase());
  const verdict = `${compatible ? 'Compatible' : 'Incompatible'} with the rule set ${compatibility}: ${count('Blocker')}, ${count('Warning')}.\n`;
  return [...entries, unchecked.map((gap) => `${plain(gap)}\n`).join('') + verdict].join('\n');
}

export const meshRulesText = ({ rules }: { rules: MeshRules }): string =>
  table([
    ['NAME', 'SEVERITY', 'LIMIT', 'ABOUT'],
    ...rules.map(({ name, severity = 'Blocker', limit = '', kind = 'built in' }) => [
      name,
      severity,
      String(limit),
      kind,
    ]),
  ]);
