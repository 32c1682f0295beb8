use proptest::prelude::*;
use serde_json::json;

use super::*;

fn mask(body: &mut Value, asked_for: &[&str], named: &[NamedValue], mask: &str) {
    *body = super::masked(body, asked_for, named, mask).unwrap_or(body.clone());
}

fn masked(text: &str) -> String {
    let mut body = json!({"text": text});
    mask(&mut body, &[], &[], "§");
    body["text"].as_str().unwrap().to_owned()
}

#[test]
fn a_secret_is_masked_and_nothing_around_it() {
    let templates = [
        r#"password <- "§""#,
        r#"x <- "a"; "§" -> password"#,
        r#"db.pwd = '§'; x = 1"#,
        r#"apiKey: str = "§""#,
        r#"os.environ["GITHUB_TOKEN"] = "§""#,
        r#"Sys.setenv(DB_PASS = "§", USER = "ana")"#,
        r#"os.environ.setdefault("TOKEN", "§")"#,
        r#"{'user': 'ana', 'password': '§'}"#,
        r#"{"client_secret":"§"}"#,
        r#"[user = "ana", password = "§"]"#,
        "$password\n[1] \"§\"\n",
        " $ password: chr \"§\"",
        "export PGPASSWORD=§\nPGUSER=ana",
        "db:\n  password: §\n  port: 5432",
        "Driver=x;UID=ana;PWD=§;Port=1",
        "Driver={PG};Pwd={§};Port=1",
        "HOME          /home/ana\nPGPASSWORD    §\nPWD           /home/ana",
        r#"data.frame(password = c("§", "§"), user = c("ana", "bo"))"#,
        "DataFrame({'password': ['§', '§'], 'user': ['ana']})",
        r#" $ password: chr [1:2] "§" "§""#,
        r"read_string('[db]\npassword=§\nuser=ana')",
        "'host=db user=ana password=§'",
        "postgresql://ana:§@db.invalid:5432/crm",
        "redis://:§@db.invalid",
        "'postgresql://ana:§…",
        "https://a.invalid/v1?api_key=§&page=2",
        "Authorization: Bearer §",
        "-----BEGIN RSA PRIVATE KEY-----§-----END RSA PRIVATE KEY-----",
        "Login(password='§",
    ];
    for template in templates {
        assert_eq!(masked(&template.replace('§', "FAKEpw")), template);
    }
    assert_eq!(masked(r#"password = "two \" words é""#), r#"password = "§""#);
    assert_eq!(masked("mysql://ana:p@ss/w@db.invalid/x"), "mysql://ana:§@db.invalid/x");
    assert_eq!(masked("Uid=ana;Pwd={a;b}}c};"), "Uid=ana;Pwd={§};");
    assert_eq!(masked("secret = 9f8e7d6c5b4a\n"), "secret = §\n");
}

#[test]
fn a_well_known_key_is_masked_under_any_name() {
    let body = "Fake0Key1".repeat(4);
    for prefix in ["sk-", "sk-proj-", "ghp_", "github_pat_", "xoxb-", "AKIA", "AIza", "hf_", "eyJ"]
    {
        assert_eq!(masked(&format!("Use x <- '{prefix}{body}'.")), "Use x <- '§'.");
    }
}

#[test]
fn what_only_speaks_of_secrets_stays() {
    let texts = [
        r#"password <- Sys.getenv("DB_PASSWORD")"#,
        r#"password = getpass("Password: "), input("User: ")"#,
        r#"token = os.environ["TOKEN"]"#,
        "connect(user=user, password=password)",
        "password = settings.db_password\n",
        "def login(password: str):\n    password: str\n",
        r#"gather(df, key = "variable", value = "value")"#,
        r#"setkey(dt, "customer_id"); sort_key <- "order_date""#,
        r#"token = "Hello"; max_tokens = 100; pad_token = "<pad>""#,
        r#"select(df, c("password", "email"))"#,
        r#"password_file = "creds.txt"; token_url = "https://a.invalid/o2Auth3x""#,
        r#"f"postgresql://{user}:{password}@{host}/crm""#,
        "postgresql://ana:***@db.invalid/crm",
        "http://a.invalid:8080/find?mail=ana@b.invalid",
        "PWD=/home/ana",
        "pwd <- '/home/ana'",
        r#"f"UID={user};PWD={password};""#,
        r#"pat_id == "PT-000123AB"; sig_gene <- "CDKN2A"; key = "ENSG00000141510""#,
        "Password: is required",
        "hf_hospitalization30day ASIA_PACIFIC_REVENUE_2024 sk-learn-getting-started",
        r#"pass <- "yes"; secret_santa <- "Ana""#,
    ];
    for text in texts {
        assert_eq!(masked(text), text);
    }
}

#[test]
fn a_secret_is_masked_wherever_it_repeats_but_not_where_it_was_asked_for() {
    let mut body = json!({"entries": ["pw <- 'x9Y7zq'", "[1] \"x9Y7zq\""], "result": "x9Y7zq"});
    mask(&mut body, &["result"], &[], "§");
    assert_eq!(body, json!({"entries": ["pw <- '§'", "[1] \"§\""], "result": "x9Y7zq"}));
}

#[test]
fn a_value_is_masked_by_its_name() {
    let cases = [
        ("API_KEY", "'abc'", "'§'"),
        ("passwords", r#""a b" "c""#, r#""§" "§""#),
        ("secrets", "{'db': 'abc'}", "{'db': '§'}"),
        ("print(password)", "abc\n", "§\n"),
        ("password", "NULL", "NULL"),
        ("get_password", "function (user)", "function (user)"),
        ("tokens", "['the', 'cat']", "['the', 'cat']"),
        ("token", "'A1B2C3D4E5F60718293A4B5C6D7E8F90'", "'§'"),
        ("pw", "33.85", "33.85"),
        ("key", "'90071992547409921'", "'90071992547409921'"),
        ("key", "'customer_id'", "'customer_id'"),
    ];
    for (name, text, shown) in cases {
        let mut body = json!({"text": text});
        mask(&mut body, &[], &[(name.to_owned(), text.to_owned())], "§");
        assert_eq!(body["text"], shown);
    }
}

#[test]
fn a_column_is_secret_only_beyond_doubt() {
    let names = ["Password", "api_key", "accessToken", "key", "account_key", "token", "pw"];
    assert_eq!(names.map(is_secret_column), [true, true, true, false, false, false, false]);
}

proptest! {
    #[test]
    fn a_mask_of_one_byte_never_lengthens_any_text(
        text in r#"(password|token|://|sk-|[a-zA-Z0-9é😀…]{1,9}|[ "'=:@\n\\]){0,40}"#,
    ) {
        let mut body = json!({"text": text});
        mask(&mut body, &[], &[("password".to_owned(), text.clone())], "*");
        prop_assert!(body["text"].as_str().unwrap().len() <= text.len());
    }
}
