/** What the jdb session debugs. It prints nothing, since jdb would mix that into its own lines. */
public class Account {
    int balance;

    public static void main(String[] args) {
        Account account = new Account();
        int warm = 0;
        for (int i = 0; i < 200_000; i++) {
            warm += fee(i);
        }
        account.deposit(100);
        try {
            account.deposit(-1);
        } catch (IllegalArgumentException refused) {
            account.balance = warm;
        }
    }

    void deposit(int amount) {
        if (amount < 0) {
            throw new IllegalArgumentException("negative");
        }
        int net = amount - fee(amount);
        balance += net;
    }

    static int fee(int amount) {
        return amount % 7;
    }

    static {
        // jdb defers the `catch` of a class that is not yet prepared, and VMs differ in which they prepare early.
        new IllegalArgumentException();
    }
}
