// SPDX-License-Identifier: MIT
// What stands around the table: the host, the totals and the shares of memory traffic.

import {stackedBar} from './charts.js';
import {byId, html, nameElement, setText, update} from './dom.js';
import * as format from './format.js';

const MAX_SHARES = 5;

function drawHost(view) {
    const hypervisor = view.host.hypervisor;
    const cores = hypervisor.cores.map(core => `${core.cpus.length} × ${core.core}`);
    const xen = view.answer.source === 'xen' ? [`Xen ${hypervisor.version}`] : [];

    setText(byId('host'), [...xen, ...cores].join(' · '));
    setText(byId('version'), `xenpmud ${view.host.version}`);
    byId('simulated').hidden = view.answer.source !== 'simulator';
}

function total(label, value, write, note) {
    const remark = html('small', {}, value === null ? 'not known' : note);

    return html(
        'div', {}, html('dt', {}, label), html('dd', {}, html('strong', {}, write(value)), remark));
}

function drawTotals(totals) {
    const size =
        `${format.count(totals.online_vcpus, 'vCPU')}, ${format.bytes(totals.memory_bytes)}`;

    update(byId('totals'), [
        total('Domains', totals.domains, format.whole, size),
        total('Busy CPUs', totals.cpu_ratio, format.decimal, `of ${totals.cpus}`),
        total('Waiting vCPUs', totals.steal_ratio, format.decimal, 'steal, on average'),
        total('Memory traffic', totals.memory_bytes_per_second, format.traffic, 'estimated'),
    ]);
}

function drawShares(domains) {
    const perMille = domain => Math.round(1000 * domain.memory_traffic_share);
    const users = domains.filter(domain => domain.memory_traffic_share > 0);
    const largest = users.sort((a, b) => perMille(b) - perMille(a)).slice(0, MAX_SHARES);
    const [bar, legend] = stackedBar(largest.map(domain => {
        // Colours go by domid, so that two domains keep theirs when they trade places.
        const colour = `colour-${largest.filter(other => other.domid < domain.domid).length}`;
        const label = nameElement('span', format.printable(domain.name));

        return {share: domain.memory_traffic_share, colour, label};
    }));

    if (users.length > largest.length) {
        legend.append(html('li', {'class': 'key rest'}, `${users.length - largest.length} more`));
    }
    byId('traffic').hidden = !users.length;
    update(byId('traffic-shares'), [bar, legend]);
}

function drawExplanation(answer) {
    const length = format.duration(answer.window_seconds ?? 0);
    const period = `Choose a name for its charts. Figures cover the last ${length}.`;
    const counters = ' MPKI is misses per thousand instructions. Below 100% coverage, misses ' +
        'and traffic are estimates.';

    setText(byId('explanation'), period + (answer.pmu.available ? counters : ''));
}

export function drawSummary(view) {
    drawHost(view);
    drawTotals(view.answer.totals);
    drawShares(view.answer.domains);
    drawExplanation(view.answer);
}
