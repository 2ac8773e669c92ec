import { Component, type ReactNode } from 'react';
import { ErrorState } from '../components/page/query-states.tsx';

const reloadMs = 60_000;

/**
 * Shows a rendering error, and reloads the page a minute later. A page on a wall can outlive its server's release, and
 * nobody is there to reload it.
 */
export class ErrorBoundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError = (error: Error) => ({ error });

  override componentDidCatch(): void {
    setTimeout(() => location.reload(), reloadMs);
  }

  override render(): ReactNode {
    const { error } = this.state;
    if (!error) return this.props.children;
    return (
      <main>
        <ErrorState error={new Error(`The page failed, and reloads in a minute: ${error.message}`)} />
      </main>
    );
  }
}
