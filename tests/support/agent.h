// What the native agents of the tests share.
#pragma once

#include <jvmti.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static jvmtiEnv *jvmti;

// Flushed at once, so that it keeps its place among what Java prints.
#define SAY(...) (printf(__VA_ARGS__), putchar('\n'), fflush(stdout))

// Calls a function, and gives its error code.
#define TRY(function, ...) (*jvmti)->function(jvmti, ##__VA_ARGS__)

// Calls a function that must succeed.
#define MUST(function, ...) must_succeed(#function, TRY(function, ##__VA_ARGS__))

// Calls a function, and prints its error code.
#define SHOW(function, ...) SAY("%s(%s): %d", #function, #__VA_ARGS__, TRY(function, ##__VA_ARGS__))

static inline void must_succeed(const char *function, jvmtiError error) {
    if (error != JVMTI_ERROR_NONE) {
        SAY("%s failed with %d", function, error);
        _Exit(70);
    }
}

// Makes `jvmti` a new environment with these capabilities and callbacks.
static inline jint start_agent(JavaVM *vm, jvmtiCapabilities capabilities, jvmtiEventCallbacks callbacks) {
    must_succeed("GetEnv", (*vm)->GetEnv(vm, (void **) &jvmti, JVMTI_VERSION));
    MUST(AddCapabilities, &capabilities);
    MUST(SetEventCallbacks, &callbacks, sizeof callbacks);
    return JNI_OK;
}
