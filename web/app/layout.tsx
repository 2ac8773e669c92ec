import { useEffect } from 'react';
import { Link, Route, Switch, useLocation } from 'wouter';
import { LiveUpdater } from '../api/live-updates.ts';
import { useApiQuery } from '../api/queries.ts';
import { signOut } from '../api/session.ts';
import { Page } from '../components/page/page.tsx';
import { EmptyState } from '../components/page/query-states.tsx';
import { ControlDialogs } from '../features/controls/control-dialogs.tsx';
import { AuditPage } from '../pages/audit/audit-page.tsx';
import { ChangePage } from '../pages/change/change-page.tsx';
import { ClusterPage } from '../pages/cluster/cluster-page.tsx';
import { FleetPage } from '../pages/fleet/fleet-page.tsx';
import { NowPage } from '../pages/now/now-page.tsx';
import { TimetablePage } from '../pages/timetable/timetable-page.tsx';
import { Banners, LiveIndicator } from './banners.tsx';
import { Logo } from './logo.tsx';
import { useScrollOnNavigation } from './navigation.ts';
import { ThemeSelect } from './theme.tsx';
import './layout.css';

const navLinks = [
  { name: 'Now', href: '/', activePaths: /^\/(changes\/|$)/ },
  { name: 'Fleet', href: '/fleet', activePaths: /^\/(fleet|clusters)/ },
  { name: 'Timetable', href: '/timetable', activePaths: /^\/timetable/ },
  { name: 'Audit log', href: '/audit', activePaths: /^\/audit/ },
];

export function Layout({ actor, role }: { actor: string; role: string }) {
  const [path] = useLocation();
  const main = useScrollOnNavigation(path);
  const attentionCount = useApiQuery('GET /attention', {}).data?.total ?? 0;
  useEffect(() => {
    const unmounted = new AbortController();
    void new LiveUpdater(unmounted.signal).run();
    return () => unmounted.abort();
  }, []);
  return (
    <>
      <header className="top-bar">
        <a className="skip-link" href="#main">
          Skip to the page
        </a>
        <Logo />
        <nav aria-label="Sections">
          {navLinks.map(({ name, href, activePaths }) => (
            <Link key={href} href={href} aria-current={path === href ? 'page' : activePaths.test(path)}>
              {name}
              {href === '/' && attentionCount > 0 && (
                <span className="attention-count">
                  {attentionCount}
                  <span className="visually-hidden"> in need of attention</span>
                </span>
              )}
            </Link>
          ))}
        </nav>
        <div className="row small">
          <LiveIndicator />
          <span className="current-user truncate">
            {actor} <span className="tag">{role}</span>
          </span>
          <ThemeSelect />
          <button type="button" className="plain" onClick={signOut}>
            Sign out
          </button>
        </div>
      </header>
      <Banners />
      <main id="main" ref={main} tabIndex={-1}>
        <Switch key={path}>
          <Route path="/" component={NowPage} />
          <Route path="/fleet" component={FleetPage} />
          <Route path="/timetable" component={TimetablePage} />
          <Route path="/audit" component={AuditPage} />
          <Route path="/changes/:kind/:name">{({ kind, name }) => <ChangePage change={`${kind}/${name}`} />}</Route>
          <Route path="/clusters/:name">{({ name }) => <ClusterPage name={name} />}</Route>
          <Page title="Not found">
            <EmptyState title="There is no page at this address">
              Start from <Link href="/">what is happening now</Link>, or find a cluster in{' '}
              <Link href="/fleet">the fleet</Link>.
            </EmptyState>
          </Page>
        </Switch>
      </main>
      <ControlDialogs />
    </>
  );
}
