import java.io.File;
import java.util.concurrent.Phaser;

/**
 * Two transfers lock two accounts in opposite orders. A thread dump ends with a report of the deadlock.
 *
 * <p>Usage: rjava examples/Deadlock.java [seconds to stay]
 */
public class Deadlock {
    private static final Phaser BOTH_HOLD_ONE_LOCK = new Phaser(2);

    private static class Account {
        int balance = 100;
    }

    public static void main(String[] args) throws Exception {
        Account savings = new Account();
        Account checking = new Account();
        Thread[] transfers = {
            new Thread(() -> transfer(savings, checking), "savings-to-checking"),
            new Thread(() -> transfer(checking, savings), "checking-to-savings"),
        };
        for (Thread transfer : transfers) {
            transfer.setDaemon(true);
            transfer.start();
        }
        for (Thread transfer : transfers) {
            while (transfer.getState() != Thread.State.BLOCKED) {
                Thread.sleep(1);
            }
            System.out.println(transfer.getName() + " is blocked");
        }
        System.err.println("Try: rjstack " + new File("/proc/self").getCanonicalFile().getName());
        Thread.sleep(args.length > 0 ? Long.parseLong(args[0]) * 1000 : Long.MAX_VALUE);
    }

    private static void transfer(Account from, Account to) {
        synchronized (from) {
            BOTH_HOLD_ONE_LOCK.arriveAndAwaitAdvance();
            synchronized (to) {
                from.balance -= 10;
                to.balance += 10;
            }
        }
    }
}
