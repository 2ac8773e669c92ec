const storageKey = 'sluice.theme';
const themes = { system: 'System theme', light: 'Light', dark: 'Dark' };

const chosenTheme = (): string => localStorage.getItem(storageKey) ?? 'system';

export function applyTheme(): void {
  document.documentElement.dataset.theme = chosenTheme();
}

export function ThemeChoice() {
  const choose = (theme: string) => {
    localStorage.setItem(storageKey, theme);
    applyTheme();
  };
  return (
    <select
      className="theme"
      aria-label="Theme"
      defaultValue={chosenTheme()}
      onChange={({ target }) => choose(target.value)}
    >
      {Object.entries(themes).map(([theme, name]) => (
        <option key={theme} value={theme}>
          {name}
        </option>
      ))}
    </select>
  );
}
