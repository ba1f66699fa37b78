#include "explain/judge.h"

#include "base/containers.h"
#include "explain/access_findings.h"

struct diagnosis *judge(struct evidence *evidence) {
    struct diagnosis *diagnoses = NULL;
    access_findings_add(evidence, &diagnoses);
    return diagnoses;
}
