// CUPTI has one switch for the whole process. While it is on, graphs are recorded as a whole and
// none of their nodes are. It was not made to be flipped, and has two traps:
// - CUPTI crashes on a graph that was instantiated while the switch was off. So it is on by
//   default, and goes off only for single calls, at which threads take turns.
// - A graph's nodes go on writing their times where they last did, also in whole launches. So each
//   sample is two launches by node, of which the second is spoilt and only keeps the first one
//   clean. And a new sample is taken long before CUPTI could give those places to other kernels.
#include "inject/recorder/graph_launches.h"

#include "base/util.h"
#include "inject/recorder/calls.h"
#include "inject/recorder/id_cache.h"
#include "inject/recorder/settings.h"
#include "inject/recorder/writer.h"
#include "trace/recorder_settings.h"

#include <sched.h>

// A graph's launches are counted from 0 to PERIOD, and then again from CLEAN. The first is cold.
enum { COLD = 0, CLEAN = 1, SPOILT = 2, PERIOD = 64 };
enum { MAX_SAMPLE_AGE_MS = 100 };

// The first parameter of each is the executable graph, or where to put the new one.
enum call_role { ROLE_NONE, ROLE_INSTANTIATE, ROLE_LAUNCH, ROLE_CHANGE, ROLE_OTHER };

static const uint8_t roles[] = {
    [CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate] = ROLE_INSTANTIATE,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate_v2] = ROLE_INSTANTIATE,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags] = ROLE_INSTANTIATE,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams] = ROLE_INSTANTIATE,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams_ptsz] = ROLE_INSTANTIATE,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch] = ROLE_LAUNCH,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz] = ROLE_LAUNCH,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate] = ROLE_CHANGE,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate_v2] = ROLE_CHANGE,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphExecNodeSetParams] = ROLE_CHANGE,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams] = ROLE_CHANGE,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams_v2] = ROLE_CHANGE,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphExecMemcpyNodeSetParams] = ROLE_CHANGE,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphExecMemsetNodeSetParams] = ROLE_CHANGE,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphExecChildGraphNodeSetParams] = ROLE_CHANGE,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphNodeSetEnabled] = ROLE_CHANGE,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphUpload] = ROLE_OTHER,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphUpload_ptsz] = ROLE_OTHER,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphExecDestroy] = ROLE_OTHER,
};

// What is kept for each executable graph, under a key of its own.
enum graph_fact {
    FACT_STATE,      // FRESH plus its count; any less if it needs the switch off
    FACT_SAMPLED_MS, // when it was last recorded by node
};
enum { NEEDS_OFF = 1, FRESH = 2 };

enum { SPOILT_UNSEEN = 1, SPOILT_SEEN = 2 };

static _Atomic enum { GRAPHS_NODES, GRAPHS_SAMPLED, GRAPHS_WHOLE } mode;
static _Atomic bool is_open;
static _Atomic bool any_varies; // some graph decides on the GPU which of its nodes run
static _Atomic bool given_up;   // on taking turns, so the switch stays off
static struct id_cache facts;
static struct id_cache spoilt_launches; // by their correlation

static _Atomic bool is_on, turn_is_taken;
static _Thread_local bool has_turn;

static void set_switch(bool on) {
    if (atomic_exchange(&is_on, on) == on)
        return;

    if (!on) {
        CUPTI(cuptiActivityDisable, CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
    } else if (CHECK_CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_GRAPH_TRACE)) {
        writer_note("problem", "its graphs were recorded node by node: %s", failure_message());
        is_on = false;
        given_up = true;
    }
}

// The other thread's launch may be waiting for a full queue, which only this one's can empty.
static void take_turn(void) {
    int64_t deadline_ns = 0;
    while (!given_up && !(has_turn = !atomic_exchange(&turn_is_taken, true))) {
        if (!deadline_ns)
            deadline_ns = now_ns() + SECOND_NS;
        if (now_ns() > deadline_ns)
            given_up = true;
        sched_yield();
    }
}

static void end_turn(void) {
    if (has_turn)
        turn_is_taken = false;
    has_turn = false;
}

bool graph_launches_follows(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    return mode != GRAPHS_NODES && domain == CUPTI_CB_DOMAIN_DRIVER_API && id < COUNT_OF(roles) &&
           roles[id] != ROLE_NONE;
}

void graph_launches_start(CUpti_SubscriberHandle subscriber) {
    if (same_text(setting(SETTING_GRAPHS), "sampled"))
        mode = GRAPHS_SAMPLED;
    else if (same_text(setting(SETTING_GRAPHS), "whole"))
        mode = GRAPHS_WHOLE;
    else
        return;

    for (CUpti_CallbackId id = 0; id < COUNT_OF(roles); id++)
        if (roles[id] != ROLE_NONE)
            CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);

    id_cache_clear(&facts);
    id_cache_clear(&spoilt_launches);
    turn_is_taken = given_up = false;
    set_switch(true);
}

void graph_launches_stop(void) {
    given_up = true;
    set_switch(false);
    mode = GRAPHS_NODES;
}

void graph_launches_switch(bool on, void (*switch_work)(bool on)) {
    if (mode != GRAPHS_NODES)
        take_turn();
    switch_work(on);
    is_open = on;
    end_turn();
}

static uint64_t key_of(CUgraphExec graph, enum graph_fact fact) {
    return hash_add(hash_add(0, fact), (uint64_t)graph);
}

// Counts the launch, and returns whether to record it by node.
static bool is_sample(CUgraphExec graph, uint32_t count, uint32_t correlation) {
    uint64_t time_key = key_of(graph, FACT_SAMPLED_MS);
    uint32_t time_ms = (uint32_t)(now_ns() / MILLISECOND_NS % MAX_ID) + 1;
    if (count > COLD && time_ms - id_cache_get(&facts, time_key) > MAX_SAMPLE_AGE_MS)
        count = CLEAN;

    if (count <= SPOILT)
        id_cache_put(&facts, time_key, time_ms);
    if (count == SPOILT)
        id_cache_put(&spoilt_launches, hash_add(0, correlation), SPOILT_UNSEEN);
    id_cache_put(&facts, key_of(graph, FACT_STATE), FRESH + count % PERIOD + 1);
    return count <= SPOILT;
}

// Outside the window, a launch with the switch off leaves no record at all.
static bool needs_switch_off(enum call_role role, const CUpti_CallbackData *call) {
    CUgraphExec graph = ((const cuGraphLaunch_params *)call->functionParams)->hGraph;
    uint32_t state = id_cache_get(&facts, key_of(graph, FACT_STATE));
    if (state < FRESH || given_up || (mode == GRAPHS_SAMPLED && any_varies))
        return true;

    if (role == ROLE_CHANGE || !is_open) {
        id_cache_put(&facts, key_of(graph, FACT_STATE), FRESH + COLD);
        return role == ROLE_LAUNCH;
    }
    return role == ROLE_LAUNCH && mode == GRAPHS_SAMPLED &&
           is_sample(graph, state - FRESH, call->correlationId);
}

static void end_instantiation(const CUpti_CallbackData *call) {
    const cuGraphInstantiateWithFlags_params *parameters = call->functionParams;
    if (*(const CUresult *)call->functionReturnValue == CUDA_SUCCESS)
        id_cache_put(&facts, key_of(*parameters->phGraphExec, FACT_STATE),
                     is_on ? FRESH : NEEDS_OFF);
}

// CUPTI now and then loses the record of a whole launch, and the call must then vouch for it.
static void end_launch(const CUpti_CallbackData *call) {
    uint32_t graph = 0;
    CUPTI(cuptiGetGraphExecId, ((const cuGraphLaunch_params *)call->functionParams)->hGraph,
          &graph);
    calls_note_graph(graph);
}

void graph_launches_note_call(CUpti_CallbackId id, const CUpti_CallbackData *call) {
    if (call->callbackSite == CUPTI_API_ENTER) {
        take_turn();
        if (roles[id] != ROLE_INSTANTIATE && needs_switch_off(roles[id], call))
            set_switch(false);
        return;
    }

    if (roles[id] == ROLE_INSTANTIATE)
        end_instantiation(call);
    else if (roles[id] == ROLE_LAUNCH &&
             *(const CUresult *)call->functionReturnValue == CUDA_SUCCESS)
        end_launch(call);
    if (has_turn && !given_up)
        set_switch(true);
    end_turn();
}

enum node_use graph_launches_use_of_node(uint32_t correlation) {
    uint64_t key = hash_add(0, correlation);
    uint32_t state = mode == GRAPHS_SAMPLED ? id_cache_get(&spoilt_launches, key) : 0;
    if (state != SPOILT_UNSEEN)
        return state ? USE_NOTHING : USE_ALL;

    id_cache_put(&spoilt_launches, key, SPOILT_SEEN);
    return USE_START;
}

void graph_launches_note_node(const CUpti_GraphData *graph) {
    if (graph->nodeType == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        any_varies = true;
}
