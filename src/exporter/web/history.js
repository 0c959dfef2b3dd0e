// SPDX-License-Identifier: MIT
// Each domain's past since the page was opened, in a fixed number of points. NaN is a gap.

import {MEASURES} from './measures.js';

export const MAX_POINTS = 240;

// When its points run out it halves their density, so it always reaches back to its start.
class Track {
    constructor(domain) {
        this.domain = domain;
        this.times = [];
        // By a measure's name, then by kind of core, or by '' for one that has no core.
        this.series = new Map(MEASURES.map(measure => [measure.name, new Map()]));
        this.samplesPerPoint = 1;
        this.samplesInLast = 1;
    }

    lines() { return [...this.series.values()].flatMap(byCore => [...byCore.values()]); }

    // Of each pair of points the later stays, unless the earlier is a gap.
    thin() {
        this.times = this.times.filter((_, i) => i % 2);
        for (const line of this.lines()) {
            for (let i = 0; i < MAX_POINTS / 2; i++) {
                line[i] = Number.isNaN(line[2 * i]) ? NaN : line[2 * i + 1];
            }
            line.fill(NaN, MAX_POINTS / 2);
        }
        this.samplesPerPoint *= 2;
    }

    // Without `domain`, adds a gap.
    add(time, domain) {
        const isNewPoint = this.samplesInLast >= this.samplesPerPoint;

        if (isNewPoint && this.times.length === MAX_POINTS) {
            this.thin();
        }
        const at = this.times.length - (isNewPoint ? 0 : 1);
        this.times[at] = time;
        this.samplesInLast = isNewPoint ? 1 : this.samplesInLast + 1;

        for (const measure of MEASURES) {
            const byCore = this.series.get(measure.name);
            const values = knownValues(measure, domain);

            for (const core of values.keys()) {
                if (!byCore.has(core)) {
                    byCore.set(core, new Float32Array(MAX_POINTS).fill(NaN));
                }
            }
            for (const [core, line] of byCore) {
                if (isNewPoint || !Number.isNaN(line[at])) {
                    line[at] = values.get(core) ?? NaN;
                }
            }
        }
    }
}

// A map from each kind of core, or from '', to the measure's value where it has one.
export function knownValues(measure, domain) {
    const values = new Map();

    for (const usage of (measure.perCore ? domain?.cores : domain && [domain]) ?? []) {
        const value = (usage.metrics ?? usage)[measure.name];

        if (Number.isFinite(value)) {
            values.set(usage.core ?? '', value);
        }
    }
    return values;
}

export class History {
    constructor() {
        this.tracks = new Map();  // by domid; only those that exist now
        this.instance = null;
        this.start = null;  // times are in seconds
        this.end = -Infinity;
        this.interrupted = false;
    }

    // What happens from now to the next record() is not known.
    interrupt() { this.interrupted = true; }

    // Takes a document from api/v1/domains that arrived at `now`.
    record(answer, now) {
        const time = now - answer.age_seconds;
        // Generations are numbered afresh by each run of the daemon.
        const identity = answer.instance === this.instance ? 'generation' : 'uuid';
        const isNews = !answer.stale && time - this.end > answer.interval_seconds / 2;
        const hasGap = this.interrupted || identity === 'uuid';
        const tracks = new Map();

        for (const domain of answer.domains) {
            const old = this.tracks.get(domain.domid);
            const track = old?.domain[identity] === domain[identity] ? old : new Track(domain);

            track.domain = domain;
            if (isNews && hasGap && track === old) {
                track.add(this.end);
            }
            if (isNews) {
                track.add(time, domain);
            }
            tracks.set(domain.domid, track);
        }
        this.tracks = tracks;
        this.instance = answer.instance;
        this.interrupted = answer.stale || (hasGap && !isNews);
        if (isNews) {
            this.start = this.start ?? time;
            this.end = time;
        }
    }
}
