#include "agent_threads.h"
#include <semaphore.h>

#define NATIVE(result, name, ...) JNIEXPORT result Java_Suspension_##name(JNIEnv *jni, jclass class, ##__VA_ARGS__)

static sem_t gate;
static jrawMonitorID raw;

JNIEXPORT jint Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    sem_init(&gate, 0, 0);
    start_agent(vm, (jvmtiCapabilities) {.can_suspend = 1, .can_signal_thread = 1}, (jvmtiEventCallbacks) {0});
    return TRY(CreateRawMonitor, "raw", &raw);
}

NATIVE(jint, state, jthread thread) { return state_of(thread); }

NATIVE(jint, suspend, jthread thread) { return TRY(SuspendThread, thread); }

NATIVE(jint, resume, jthread thread) { return TRY(ResumeThread, thread); }

NATIVE(jstring, suspendEach, jobjectArray array, jboolean suspends) {
    jthread threads[3];
    jvmtiError results[3];
    Text text = {0};
    for (int i = 0; i < 3; i++) threads[i] = (*jni)->GetObjectArrayElement(jni, array, i);
    if (suspends) MUST(SuspendThreadList, 3, threads, results);
    else MUST(ResumeThreadList, 3, threads, results);
    APPEND(text, "%d %d %d", results[0], results[1], results[2]);
    return (*jni)->NewStringUTF(jni, text.bytes);
}

NATIVE(jint, stop, jthread thread, jobject exception) { return TRY(StopThread, thread, exception); }

NATIVE(jint, interrupt, jthread thread) { return TRY(InterruptThread, thread); }

NATIVE(void, awaitGate, jboolean calls_back) {
    sem_wait(&gate);
    if (calls_back) (*jni)->SetStaticLongField(jni, class, (*jni)->GetStaticFieldID(jni, class, "progress", "J"), 1L << 60);
}

NATIVE(void, openGate) { sem_post(&gate); }

NATIVE(void, enterRaw) { MUST(RawMonitorEnter, raw); }

NATIVE(void, exitRaw) { MUST(RawMonitorExit, raw); }

NATIVE(jint, waitRaw) {
    MUST(RawMonitorEnter, raw);
    jvmtiError error = TRY(RawMonitorWait, raw, 0);
    MUST(RawMonitorExit, raw);
    return error;
}
