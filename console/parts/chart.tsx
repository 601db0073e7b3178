import type { Tone } from "./page.tsx";

interface ChartProps {
  title: string;
  tone: Tone;
  days: { day: string; value: number }[];
  format?: (value: number) => string;
}

const HEIGHT = 60;
const dayName = (day = ""): string =>
  new Date(day).toLocaleDateString([], { month: "short", day: "numeric", timeZone: "UTC" });

export function Chart({ title, tone, days, format = (value) => value.toLocaleString() }: ChartProps) {
  const most = Math.max(...days.map(({ value }) => value));
  const total = days.reduce((sum, { value }) => sum + value, 0);
  return (
    <figure class={`card chart ${tone}`}>
      <figcaption>
        <span class="soft">{title}</span>
        <strong>{format(total)}</strong>
      </figcaption>
      <svg
        viewBox={`0 0 ${days.length * 10 - 3} ${HEIGHT}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${title} by day, over ${days.length} days. The most in one day: ${format(most)}.`}
      >
        {days.map(({ day, value }, at) => {
          const height = value === 0 ? 2 : Math.max(4, (value / most) * HEIGHT);
          return (
            <rect
              class={value === 0 ? "none" : undefined}
              x={at * 10}
              y={HEIGHT - height}
              width="7"
              height={height}
              rx="1"
            >
              <title>{`${dayName(day)}: ${format(value)}`}</title>
            </rect>
          );
        })}
      </svg>
      <div class="axis soft small">
        <span>{dayName(days[0]?.day)}</span>
        <span>{dayName(days.at(-1)?.day)}</span>
      </div>
    </figure>
  );
}
