// What the agents share that follow a program as a debugger does.
#pragma once

#include "agent.h"

// The name of a method of a class whose name starts with `prefix`, and otherwise null. It is never freed.
static inline const char *name_within(const char *prefix, jmethodID method) {
    jclass holder;
    char *signature, *name;
    MUST(GetMethodDeclaringClass, method, &holder);
    MUST(GetClassSignature, holder, &signature, NULL);
    int is_within = strncmp(signature + 1, prefix, strlen(prefix)) == 0 && !strstr(signature, "$$Lambda");
    MUST(Deallocate, (unsigned char *) signature);
    if (!is_within) return NULL;
    MUST(GetMethodName, method, &name, NULL, NULL);
    return name;
}

// The method of that name, which is not overloaded.
static inline jmethodID method_named(JNIEnv *jni, jclass holder, jstring wanted) {
    const char *text = (*jni)->GetStringUTFChars(jni, wanted, NULL);
    jint count;
    jmethodID *methods;
    MUST(GetClassMethods, holder, &count, &methods);
    for (int index = 0; index < count; index++) {
        char *name;
        MUST(GetMethodName, methods[index], &name, NULL, NULL);
        if (strcmp(name, text) == 0) return methods[index];
    }
    return NULL;
}

// The first instruction of the line that comes this many after the method's first.
static inline jlocation start_of_line(jmethodID method, int distance) {
    jint count;
    jvmtiLineNumberEntry *lines;
    MUST(GetLineNumberTable, method, &count, &lines);
    for (int index = 0; index < count; index++) {
        if (lines[index].line_number == lines[0].line_number + distance) return lines[index].start_location;
    }
    return -1;
}

static inline void switch_event(jvmtiEvent event, jthread thread, int is_on) {
    MUST(SetEventNotificationMode, is_on ? JVMTI_ENABLE : JVMTI_DISABLE, event, thread);
}
