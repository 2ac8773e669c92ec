import { Link } from 'wouter';
import type { Branch } from '../../api/types.ts';
import { Marked } from '../../parts/state.tsx';
import { figure } from '../../words.ts';

interface Props {
  chosen: string | undefined;
  linkTo(path: string | undefined): string;
}

export function Tree({ fleets, chosen, linkTo }: Props & { fleets: readonly Branch[] }) {
  return (
    <nav className="tree" aria-label="Fleets">
      <Link href={linkTo(undefined)} aria-current={chosen === undefined}>
        <span>All clusters</span>
        <span className="count">{figure(fleets.reduce((sum, { count }) => sum + count, 0))}</span>
      </Link>
      <Branches branches={fleets} chosen={chosen} linkTo={linkTo} />
    </nav>
  );
}

/** Each fleet shows its first level. Deeper ones open along the way to the chosen branch. */
function Branches({ branches, chosen, linkTo }: Props & { branches: readonly Branch[] }) {
  return (
    <ul>
      {branches.map(({ path, level, name, count, health, children }) => {
        // The server lists health worst first.
        const [worst = 'Unknown'] = Object.keys(health);
        const isOpen = level === 'fleet' || `${chosen}/`.startsWith(`${path}/`);
        return (
          <li key={path}>
            <Link href={linkTo(path)} aria-current={path === chosen} title={`${level}: ${name}`}>
              <Marked state={worst}>
                {name}
                {!isOpen && children.length > 0 && <span className="muted"> ›</span>}
              </Marked>
              <span className="count">{figure(count)}</span>
            </Link>
            {isOpen && children.length > 0 && <Branches branches={children} chosen={chosen} linkTo={linkTo} />}
          </li>
        );
      })}
    </ul>
  );
}
