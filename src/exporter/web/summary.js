// SPDX-License-Identifier: MIT
// What stands around the table: the host, the totals and the shares of memory traffic.

import {stackedBar} from './charts.js';
import {byId, html, setText, update} from './dom.js';
import * as format from './format.js';

const MAX_SHARES = 6;

function drawHost(view) {
    const hypervisor = view.host.hypervisor;
    const cores = hypervisor.cores.map(core => `${core.cpus.length} × ${core.core}`);
    const xen = view.answer.source === 'xen' ? [`Xen ${hypervisor.version}`] : [];

    setText(byId('host'), [...xen, ...cores].join(' · '));
    setText(byId('version'), `xenpmud ${view.host.version}`);
    byId('simulated').hidden = view.answer.source !== 'simulator';
}

function total(label, value, note) {
    const figure = html('dd', {}, html('strong', {}, value), html('small', {}, note));

    return html('div', {}, html('dt', {}, label), figure);
}

function drawTotals(totals) {
    const size = `${totals.online_vcpus} vCPUs, ${format.bytes(totals.memory_bytes)}`;

    update(byId('totals'), [
        total('Domains', format.whole(totals.domains), size),
        total('Busy CPUs', format.decimal(totals.cpu_ratio), `of ${totals.cpus}`),
        total('Waiting vCPUs', format.decimal(totals.steal_ratio), 'steal, on average'),
        total('Memory traffic', format.traffic(totals.memory_bytes_per_second), 'estimated'),
    ]);
}

// The largest users stand in the order of their domids, so that near equals do not trade colours.
function drawShares(domains) {
    const users = domains.filter(domain => domain.memory_traffic_share > 0);
    const largest = users.sort((a, b) => b.memory_traffic_share - a.memory_traffic_share)
                        .slice(0, MAX_SHARES)
                        .sort((a, b) => a.domid - b.domid);
    const [bar, legend] = stackedBar(largest.map((domain, i) => {
        const label = html('span', {'class': 'name'}, format.printable(domain.name));

        return {share: domain.memory_traffic_share, colour: `colour-${i}`, label};
    }));

    if (users.length > largest.length) {
        legend.append(html('li', {'class': 'key rest'}, `${users.length - largest.length} more`));
    }
    byId('traffic').hidden = !users.length;
    update(byId('traffic-shares'), [bar, legend]);
}

function drawExplanation(answer) {
    const period = `Figures cover the last ${format.duration(answer.window_seconds ?? 0)}. `;
    const counters = 'MPKI is misses per thousand instructions. Below 100% coverage, events took ' +
        'turns on the counters, and miss rates and traffic are estimates. ';

    setText(
        byId('explanation'),
        period + (answer.pmu.available ? counters : '') + 'Choose a name for its charts.');
}

export function drawSummary(view) {
    drawHost(view);
    drawTotals(view.answer.totals);
    drawShares(view.answer.domains);
    drawExplanation(view.answer);
}
