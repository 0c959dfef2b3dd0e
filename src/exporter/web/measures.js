// SPDX-License-Identifier: MIT
// The figures that have a column, a history and a chart. Each is the daemon's, under its own name.

import * as format from './format.js';

function mpki(name, label, what) {
    return {
        name,
        label: `${label} MPKI`,
        help: `${what} per thousand instructions`,
        format: format.decimal,
        perCore: true,
    };
}

// `least` is the lowest top of a chart, so that noise near zero looks like nothing.
export const MEASURES = [
    {
        name: 'cpu_ratio',
        label: 'CPU',
        help: 'Time running; 100% is one busy CPU',
        format: format.percent,
        least: 0.05,
        sparkline: true,
    },
    {
        name: 'steal_ratio',
        label: 'Steal',
        help: 'Time ready to run, but waiting for a CPU',
        format: format.percent,
        least: 0.05,
    },
    {
        name: 'ipc',
        label: 'IPC',
        help: 'Instructions per cycle',
        format: format.decimal,
        perCore: true,
        sparkline: true,
    },
    mpki('l1d_mpki', 'L1D', 'L1 data cache misses'),
    mpki('l2_mpki', 'L2', 'L2 cache misses'),
    mpki('llc_mpki', 'LLC', 'Last-level cache read misses'),
    mpki('branch_mpki', 'Branch', 'Mispredicted branches'),
    {
        name: 'memory_bytes_per_second',
        label: 'Memory traffic',
        help: 'Estimated traffic between the caches and memory',
        format: format.traffic,
        sparkline: true,
    },
];

// A ratio belongs to one kind of core. The daemon lists the domain's busiest first.
export function valueOf(measure, domain) {
    return measure.perCore ? domain.cores[0]?.metrics[measure.name] : domain[measure.name];
}
