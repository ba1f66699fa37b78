// Recording each node of a graph can double its time, and recording it as one piece costs little.
// This chooses between the two for each launch, as `--graphs` says.
#pragma once

#include "gpu/cupti_loader.h"

#include <stdbool.h>

// Reads the setting.
void graph_launches_start(CUpti_SubscriberHandle subscriber);
void graph_launches_stop(void);
// The window opens or closes. It calls the function for that, while no graph is being launched.
void graph_launches_switch(bool on, void (*switch_work)(bool on));

// Whether it needs this call's callbacks, which are then always on.
bool graph_launches_follows(CUpti_CallbackDomain domain, CUpti_CallbackId id);
void graph_launches_note_call(CUpti_CallbackId id, const CUpti_CallbackData *call);
// A node was created.
void graph_launches_note_node(const CUpti_GraphData *graph);

// How much of a node's record can be trusted. Of some launches only the start is known, which is
// that of their first record.
enum node_use { USE_ALL, USE_START, USE_NOTHING };
enum node_use graph_launches_use_of_node(uint32_t correlation);
