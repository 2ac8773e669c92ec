import { Link } from 'wouter';
import type { FleetTreeNode } from '../../api/types.ts';
import { WithStateIcon } from '../../components/status/state-label.tsx';
import { formatNumber } from '../../lib/format.ts';

interface Props {
  selected: string | undefined;
  linkTo(path: string | undefined): string;
}

export function FleetTree({ fleets, selected, linkTo }: Props & { fleets: readonly FleetTreeNode[] }) {
  return (
    <nav className="fleet-tree" aria-label="Fleets">
      <Link href={linkTo(undefined)} aria-current={selected === undefined}>
        <span>All clusters</span>
        <span className="count">{formatNumber(fleets.reduce((sum, { count }) => sum + count, 0))}</span>
      </Link>
      <Branches branches={fleets} selected={selected} linkTo={linkTo} />
    </nav>
  );
}

/** Each fleet shows its first level. Deeper levels open only along the path to the selected branch. */
function Branches({ branches, selected, linkTo }: Props & { branches: readonly FleetTreeNode[] }) {
  return (
    <ul>
      {branches.map(({ path, level, name, count, health, children }) => {
        // The server lists health worst first.
        const [worst = 'Unknown'] = Object.keys(health);
        const isOpen = level === 'fleet' || `${selected}/`.startsWith(`${path}/`);
        return (
          <li key={path}>
            <Link href={linkTo(path)} aria-current={path === selected} title={`${level}: ${name}`}>
              <WithStateIcon state={worst}>
                {name}
                {!isOpen && children.length > 0 && <span className="muted"> ›</span>}
              </WithStateIcon>
              <span className="count">{formatNumber(count)}</span>
            </Link>
            {isOpen && children.length > 0 && <Branches branches={children} selected={selected} linkTo={linkTo} />}
          </li>
        );
      })}
    </ul>
  );
}
